# shellcheck shell=bash
# A virtual screen with the real Wireshark on it, driven by keyboard and mouse and read through the clipboard.
# shellcheck source=../support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../support/lib.sh"
# shellcheck source=../support/wireshark.sh
. "$ROOT/tests/support/wireshark.sh"

SHOTS=$BUILD/screenshots
export LC_ALL=C.UTF-8 QT_QPA_PLATFORM=xcb

start_desktop() {
    local program
    for program in Xvfb openbox xdotool xclip import; do
        command -v $program >/dev/null || skip "$program is not installed"
    done
    # The server picks a free display.
    Xvfb -displayfd 3 -screen 0 1400x860x24 -nolisten tcp 3>display.txt &>xvfb.log &
    wait_until test -s display.txt
    DISPLAY=:$(<display.txt)
    export DISPLAY
    HOME=$SCRATCH openbox --startup "touch $SCRATCH/ready" &>openbox.log &
    wait_until test -e ready

    local settings=$SCRATCH/home/.config/wireshark
    mkdir -p "$SHOTS" "$settings"
    echo 'gui.geometry_main_maximized: TRUE' >"$settings/recent_common"
}

has_focus() { [[ $(xdotool getactivewindow getwindowname 2>/dev/null) == *"$1"* ]]; }

start_wireshark() { # part-of-title option...
    setsid wireshark -C RDMA -n -o gui.ask_unsaved:FALSE -o gui.update.enabled:FALSE "${@:2}" &>wireshark.log &
    wireshark_pid=$!
    # A Wireshark that is killed leaves dumpcap and the extcap running.
    trap 'kill -- "-$wireshark_pid" 2>/dev/null || true; clean_up' EXIT
    wait_until has_focus "$1"
    main_window=$(xdotool getactivewindow)
}

is_back() { [[ $(xdotool getactivewindow 2>/dev/null) == "$main_window" ]]; }
is_away() { [[ $(xdotool getactivewindow 2>/dev/null || echo "$main_window") != "$main_window" ]]; }

activate() { xdotool windowactivate --sync "$1" 2>/dev/null; }

quit_wireshark() {
    xdotool key ctrl+q
    wait "$wireshark_pid" || fail "Wireshark ended with status $?: $(tail wireshark.log)"
    expect_lacks "$(<wireshark.log)" 'Dissector bug'
}

close_dialog() {
    xdotool key Escape
    wait_until is_back
}

# Its place in the menu differs between versions, so several entries are tried in turn.
open_statistics() { # title [first-place]
    local place first=${2:-11}
    for ((place = first; place <= first + 4; place++)); do
        # A pointer over the menu would choose an entry.
        xdotool mousemove 1390 5 key alt+s key --repeat "$place" --delay 30 Down key Return
        wait_until is_away
        ! has_focus "$1" || return 0
        close_dialog
    done
    fail "no $1 under Statistics"
}

# A negative coordinate counts from the right or the bottom of the active window.
click() { # x y [xdotool-click-option...]
    local WINDOW WIDTH HEIGHT
    eval "$(xdotool getactivewindow getwindowgeometry --shell | grep -E '^(WINDOW|WIDTH|HEIGHT)=')"
    xdotool mousemove --window "$WINDOW" $(($1 < 0 ? WIDTH + $1 : $1)) $(($2 < 0 ? HEIGHT + $2 : $2)) click "${@:3}" 1
}

# Runs a command that copies, and says whether the clipboard then matches.
copies() { # extended-regex command...
    "${@:2}"
    sleep 0.3
    timeout 5 xclip -o -selection clipboard >clipboard.txt 2>/dev/null
    grep -qE -- "$1" clipboard.txt
}

expect_copied() { # extended-regex command...
    local deadline=$((SECONDS + 60))
    until copies "$@"; do
        ((SECONDS < deadline)) || { screenshot failure && fail "no '$1' in: $(<clipboard.txt)"; }
    done
}

copy_table() { click -236 -24; }
copy_cell() { click "$1" "$2" && xdotool key ctrl+c; }
copy_text() { click "$1" "$2" && xdotool key ctrl+a ctrl+c; }

screenshot() { import -window root "$SHOTS/$1.png"; }
