#!/bin/sh
# internal/controlplane links to this script as DIR/PROGRAM. It runs DIR/PROGRAM.real, logs to
# DIR/PROGRAM.log, and removes the process and DIR if the caller dies. Otherwise every test that
# panics or times out would leave an API server running.
set -eu
case $0 in */kindred-controlplane-*/*) ;; *) echo "$0 is run by internal/controlplane only" >&2 && exit 2 ;; esac

# envtest reads the help text to learn which flags exist.
[ "${1:-}" != --help ] || exec "$0.real" --help

exec >>"$0.log" 2>&1
(
	while kill -0 $$; do
		if ! kill -0 $PPID; then
			kill -KILL $$
			exec rm -rf "${0%/*}"
		fi
		sleep 1
	done
) 2>/dev/null &
exec "$0.real" "$@"
