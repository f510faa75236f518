# shellcheck shell=bash
# As common.sh, but on the real libibverbs and mlx5 provider, with the model of the kernel beneath them.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
unset LD_LIBRARY_PATH
preload=$BUILD/mlx5/libmlx5model.so

rdmadump() { LD_PRELOAD=$preload command rdmadump "$@"; }
