#!/bin/sh
here=$(dirname "$(readlink -f "$0" 2>/dev/null || echo "$0")")
for python in python3 python3.15 python py; do  # on Windows, python3 may be only the Store's stand-in
    "$python" -Sc 'import sys; sys.exit(sys.version_info < (3, 15))' </dev/null >/dev/null 2>&1 &&
        CARDS_COMMAND=$0 exec "$python" "$here/memory.py" "$@"
done
echo "Memory needs Python 3.15 or later, and found none that runs." >&2
exit 1
