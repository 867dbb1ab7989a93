"""Public data sets that are fetched by name and checked against their SHA-256."""

from pathlib import Path

from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.storage import cache_dir

# Labels by Yu and Jiang (2019). The images are distributed apart.
BASE_URL = "https://raw.githubusercontent.com/jefferyYu/TomBERT/31bc79fb9a913a2480d5a56ffe5009d986d6eb2a/absa_data"
KNOWN = {
    "twitter2015": {
        "twitter2015/train.tsv": "ae0877588f155de80fc8858513e881562795fe644b59c808d31af3ded06f31fd",
        "twitter2015/dev.tsv": "cb0321455406ff7d41e191724d8f8b5507695fc6b9e35e117ab006f962a2aebe",
        "twitter2015/test.tsv": "60ffbf389c6adf12425af5199821890b17a15e4544a8557a6f5f34051ec62f2a",
    },
    "twitter2017": {
        "twitter/train.tsv": "27e16edea003f117d26074c83c7128c659d126c5f5821fa0140ba8f24ddfff09",
        "twitter/dev.tsv": "ff2120a17c29dd95cf53a325341ea852738fbb9dd934de1fcd060666ae1452e5",
        "twitter/test.tsv": "aec7b69e5ac43b7d7bfa9e4804aa5b99cb4d43d3ebc92f3fdc77450129fbbfed",
    },
}


def fetch(name: str) -> Path:
    """The folder that holds a known data set, downloaded unless it is in the cache."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    folder = cache_dir("downloads") / name
    for remote, checksum in KNOWN[name].items():
        url, file = f"{BASE_URL}/{remote}", Path(remote).name
        if not (folder / file).exists():
            say(f"Downloading {url}")
        try:
            pooch.retrieve(url, f"sha256:{checksum}", file, folder)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            raise UserError(
                f"{url}: the download failed ({cause}). Try again, or pass a folder that holds the three TSV files."
            ) from error
    return folder
