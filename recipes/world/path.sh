# shellcheck shell=bash
# Where the commands are. A checkout's own environment comes after one that is already active.
if [ -d ../../.venv/bin ]; then PATH=$PATH:$PWD/../../.venv/bin; fi
export PATH
