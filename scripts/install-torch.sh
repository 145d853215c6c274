# Installs torch's CPU build with the given pip, where there is no NVIDIA GPU and that build can be had.
# Otherwise it installs nothing, and says what the rest of the set-up will fetch.
set -u
pip=$1
version=$(sed -n 's/^torch==//p' "$(dirname "$0")/../constraints.txt")

[ "$(uname -s)" = Linux ] || exit 0 # PyPI's build has CUDA only there
"$pip" show --quiet torch 2>/dev/null && exit 0
if nvidia-smi --list-gpus >/dev/null 2>&1; then
  echo "There is an NVIDIA GPU, so torch comes with CUDA: about 3 GB to fetch."
  exit 0
fi

# pip's own sources come first, in case they mirror it.
install=("$pip" install --quiet --no-deps --retries 1 "torch==$version+cpu")
"${install[@]}" 2>/dev/null || "${install[@]}" --index-url https://download.pytorch.org/whl/cpu 2>/dev/null ||
  echo "torch's CPU build cannot be had, so it comes with CUDA, which this machine cannot use: about 3 GB to fetch."
