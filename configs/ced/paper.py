"""CED as published: BERTweet and ViT-B/16, the printed contrastive loss, and both kinds of counterfactual.

    jaxced train --config paper --data RECORDS --workdir runs/paper

The paper reports 0.808 accuracy and 0.765 macro-F1 on Twitter-2015. This config has not been run with BERTweet's real
weights or the tweets' images. The paper gives no epochs, dropout, clipping or weight decay.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.text_encoder = "vinai/bertweet-base"
    config.image_encoder = "google/vit-base-patch16-224-in21k"
    config.target = "apart"
    config.heads = 12

    config.kinds = "original,reversed,invariant"
    config.contrast_form = "printed"
    config.contrast_weight = 0.8
    config.temperature = 0.07

    config.batch_size = 32
    config.learning_rate = 2e-5
    config.warmup = 0.1
    config.epochs = 8
    config.dropout = 0.1
    return config
