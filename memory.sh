#!/bin/sh
here=$(dirname "$(readlink -f "$0" 2>/dev/null || echo "$0")")
# python3 may be too old or, on Windows, only the Store's stand-in.
for python in python3 python3.15 python py; do
    "$python" -Sc 'import sys; sys.exit(sys.version_info < (3, 15))' </dev/null >/dev/null 2>&1 &&
        CARDS_COMMAND=$0 exec "$python" "$here/memory.py" "$@"
done
echo "Memory needs Python 3.15 or later, and found none that runs." >&2
exit 1
