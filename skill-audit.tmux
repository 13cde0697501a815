#!/bin/sh
# The entry file that TPM looks for.
exec "$(dirname "$0")/integrations/tmux/plugin.sh"
