#!/bin/sh
# embed.sh NAME FILE...: prints the files, joined, as a C string called NAME.
set -e
echo "const unsigned char $1[] = {"
shift
bytes=$(od -A n -v -t u1 "$@")
echo "$bytes" | sed 's/[0-9][0-9]*/&,/g'
echo '0};'
