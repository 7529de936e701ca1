#!/bin/sh
# The whole pipeline on the example treebank. Results go to a new temporary folder.
set -eu
data=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"

grammarlab induce "$data/train.mrg" "$data/pairs.mrg" -o before.rules
grammarlab distribute before.rules | grammarlab evolve | grammarlab select -o after.rules

for grammar in before.rules after.rules; do
    echo "== $grammar"
    grammarlab parse "$grammar" "$data/dev.mrg" --input trees | grammarlab evaluate "$data/dev.mrg"
done

# As with diff(1), the exit code 1 only says that the two differ.
grammarlab diff before.rules after.rules --on "$data/dev.mrg" --top 3 || [ $? -eq 1 ]
grammarlab parse after.rules "$data/sentences.txt" | grammarlab draw --sentence 1
echo "The grammars are in $PWD"
