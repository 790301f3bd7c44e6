# shellcheck shell=bash
# Sourced by the CI scripts: a fresh venv with the extras in $1, an empty compile cache and the corpus.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m venv "$scratch/venv"
# shellcheck source=/dev/null
source "$scratch/venv/bin/activate"
pip install --quiet --editable ".[$1]"

export NUMBA_CACHE_DIR="$scratch/cache"
if [ -z "${FASTCI_CORPUS:-}" ] && [ -d ../shared/corpus ]; then
  export FASTCI_CORPUS="$PWD/../shared/corpus"
fi
