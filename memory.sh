#!/bin/sh
here=$(dirname "$(readlink -f "$0" 2>/dev/null || echo "$0")")
CARDS_COMMAND=$0 exec "$(command -v python3 || echo python)" "$here/memory.py" "$@"
