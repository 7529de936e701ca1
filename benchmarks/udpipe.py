"""UDPipe 1 as a peer for dependencies.py, with given tags. It needs `pip install ufal.udpipe`.

udpipe.py train MODEL TREEBANK [OPTIONS]    such as iterations=1
udpipe.py parse MODEL SENTENCES
"""

import sys
from pathlib import Path

from ufal import udpipe


def train(model: str, text: str, options: str = "") -> None:
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(text)
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    none, error = udpipe.Trainer.NONE, udpipe.ProcessingError()
    data = udpipe.Trainer.train(
        "morphodita_parsito", sentences, udpipe.Sentences(), none, none, options, error
    )
    if error.occurred():
        sys.exit(error.message)
    Path(model).write_bytes(data)


def parse(model: str, text: str) -> None:
    if not (loaded := udpipe.Model.load(model)):
        sys.exit(f"{model} is no model of UDPipe")
    steps = udpipe.Pipeline.NONE, udpipe.Pipeline.DEFAULT
    print(udpipe.Pipeline(loaded, "conllu", *steps, "conllu").process(text), end="")


if __name__ == "__main__":
    action, model, source, *options = sys.argv[1:]
    {"train": train, "parse": parse}[action](model, Path(source).read_text("utf-8"), *options)
