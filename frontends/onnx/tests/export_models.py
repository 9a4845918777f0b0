"""export_models.py FOLDER [--full] [NAME...]: real architectures, with random weights, as ONNX.

The transformers are cut to two narrow layers, unless --full asks for ViT-B/16 and BERT-base.
"""

import shutil
import sys
from pathlib import Path

import magika
import torch
import torchvision
import transformers

FULL = "--full" in sys.argv
NARROW = {"hidden_size": 128, "intermediate_size": 352, "num_attention_heads": 4}


class HiddenStates(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask):
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


def vision(model, side=224):
    return model, (torch.randn(1, 3, side, side),), None


def language(model):
    tokens = torch.export.Dim("tokens", max=512)
    example = torch.randint(1000, (1, 24)), torch.ones(1, 24, dtype=torch.long)
    return HiddenStates(model), example, ({1: tokens}, {1: tokens})


def vit():
    if FULL:
        return vision(torchvision.models.vit_b_16())
    return vision(torchvision.models.VisionTransformer(64, 8, 2, 4, 128, 352), 64)


def bert():
    sizes = {} if FULL else {"num_hidden_layers": 2, **NARROW}
    return language(transformers.BertModel(transformers.BertConfig(**sizes)))


def llama():
    config = transformers.LlamaConfig(
        vocab_size=4000, num_hidden_layers=2, num_key_value_heads=2, use_cache=False, **NARROW
    )
    return language(transformers.LlamaForCausalLM(config))


def deep_llama():
    sizes = {"hidden_size": 256, "intermediate_size": 688, "num_attention_heads": 4}
    config = transformers.LlamaConfig(
        vocab_size=1000, num_hidden_layers=4, use_cache=False, **sizes
    )
    return language(transformers.LlamaForCausalLM(config).half())


MODELS = {
    "resnet18": lambda: vision(torchvision.models.resnet18()),
    "mobilenet_v3": lambda: vision(torchvision.models.mobilenet_v3_small()),
    "vit": vit,
    "bert": bert,
    "llama": llama,
    "deep_llama": deep_llama,
}


def export(name, folder):
    torch.manual_seed(18)
    model, example, open_sizes = MODELS[name]()
    with torch.no_grad():
        for parameter in model.parameters():  # Some start as zeros, which would hide a fault.
            parameter += 0.02 * torch.randn_like(parameter)
        for _ in range(30 if name in ("resnet18", "mobilenet_v3") else 0):
            model(torch.randn(4, 3, 32, 32))  # Gives the batch norms their statistics.
    path = folder / f"{name}.onnx"
    torch.onnx.export(
        model.eval(), example, path, dynamic_shapes=open_sizes, opset_version=20, verbose=False
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in [x for x in sys.argv[2:] if x != "--full"] or MODELS:
        export(name, folder)
    trained = next(Path(magika.__file__).parent.glob("models/*/model.onnx"))
    shutil.copy(trained, folder / "magika.onnx")
