#!/usr/bin/env bash
# Binds the keys and fills in the status-line formats. docs/tmux.md lists the options.
set -euo pipefail

# tmux 3.4 prints `$name` as `\$name`.
# shellcheck disable=SC2016 # The dollar sign is meant literally.
printed_dollar=$(tmux display-message -p '$a')

option() {
    local value
    value=$(tmux show-option -gqv "$1")
    # shellcheck disable=SC2001 # bash 3.2, which macOS has, cannot keep a part of the match.
    [ "${printed_dollar:0:1}" = '$' ] || value=$(sed 's/\\\([$][[:alpha:]_{]\)/\1/g' <<<"$value")
    printf '%s' "${value:-${2-}}"
}

binary=$(option @skill-audit-bin)
binary=${binary/#\~/$HOME}
# The tmux server often has a shorter PATH than the user's shell.
if ! binary=$(PATH=$PATH:$HOME/.cargo/bin:$HOME/.local/bin command -v "${binary:-skill-audit}"); then
    tmux display-message "skill-audit: no binary found; install it, or set @skill-audit-bin"
    exit 0
fi
# Quoted for the shell, then for the format that tmux expands first.
binary=$(printf '%q' "$binary")
binary=${binary//#/##}

# A run-shell that prints or fails would put the user's pane into view mode.
tmux bind-key "$(option @skill-audit-key a)" run-shell -b \
    "said=\$(TMUX_PANE=#{pane_id} $binary pane toggle 2>&1) || tmux display-message \"\$said\""
# The default key is taken only if it is free, or ours from an earlier load.
next_key=$(option @skill-audit-next-key)
bound=$(tmux list-keys -T prefix A 2>/dev/null || true)
[[ -n $bound && $bound != *' next 2>&1'* ]] || next_key=${next_key:-A}
[ -z "$next_key" ] || tmux bind-key "$next_key" run-shell -b \
    "said=\$(TMUX_PANE=#{pane_id} $binary next 2>&1); [ -z \"\$said\" ] || tmux display-message \"\$said\""

shows_state=off
for format in status-left status-right window-status-format window-status-current-format \
    pane-border-format; do
    before=$(option "$format")
    after=${before//'#{skill_audit}'/"#($binary segment --tmux --pane #{pane_id})"}
    # A window shows the state of whichever of its panes most needs the user.
    panes='#{P:#{pane_id} }'
    [ "$format" != pane-border-format ] || panes='#{pane_id}'
    after=${after//'#{skill_audit_state}'/"#($binary segment --state --pane $panes)"}
    [[ $after != *' segment --state '* ]] || shows_state=on
    [ "$after" = "$before" ] || tmux set-option -g "$format" "$after"
done

# The hook looks for these files, so that it starts no process for users who do not want one.
[[ ${XDG_DATA_HOME-} = /* ]] || XDG_DATA_HOME=$HOME/.local/share
mark() {
    if [ "$2" = on ]; then
        mkdir -p "$XDG_DATA_HOME/skill-audit"
        : >"$XDG_DATA_HOME/skill-audit/$1"
    else
        rm -f "$XDG_DATA_HOME/skill-audit/$1"
    fi
}
mark tmux-auto-open "$(option @skill-audit-auto-open)"
mark tmux-state "$shows_state"
