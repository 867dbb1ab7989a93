from jaxaffect.data.examples import Example
from jaxaffect.data.splits import describe_leaks


def posts(split, *texts):
    return [Example(f"{split}-{number}", "", text=text) for number, text in enumerate(texts, 1)]


def test_leaks_are_described():
    splits = {"train": posts("train", "A b", "c"), "validation": posts("validation", "d", "a  B", "e")}
    in_validation, in_test, same = describe_leaks(splits | {"test": posts("test", "e", "d", "ab")})
    assert in_validation.startswith("1 of 3 validation examples, such as validation-2, are also in train")
    assert in_test.startswith("1 of 3 test examples") and same.startswith("The test split is the same as validation")
    assert describe_leaks({"train": posts("train", "a", ""), "test": posts("test", "b", "")}) == []
