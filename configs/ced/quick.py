from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.text_encoder = "sentence-transformers/all-MiniLM-L6-v2"
    config.image_encoder = "facebook/dinov2-small"
    config.target = "in_place"
    config.contrast_form = "bounded"
    config.contrast_weight = 0.1
    config.learning_rate = 1e-4
    config.epochs = 4
    return config
