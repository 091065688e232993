#!/bin/sh
# Copies this system's git, its HTTPS helper and their libraries into a Lambda layer: build.sh FOLDER
set -eu
layer=$1

refuse() {
  echo "layers/git: $1" >&2
  exit 1
}

# The C library is not copied, so the result runs only on the system that it came from.
if [ "${MERGEMEND_LAYER_FOR_THIS_SYSTEM:-}" != 1 ]; then
  system=$({ . /etc/os-release && echo "$ID ${VERSION_ID:-}"; } 2>/dev/null || true)
  [ "$system $(uname -m)" = "amzn 2023 x86_64" ] ||
    refuse "a git from here would not run on Lambda, which is Amazon Linux 2023 on x86_64. Use sam build --use-container."
fi
git version | awk '{ split($3, v, "."); exit !(v[1] > 2 || (v[1] == 2 && v[2] >= 39)) }' ||
  refuse "mergemend needs git 2.39 or newer."

programs=$layer/git/libexec libraries=$layer/git/lib
mkdir -p "$layer/bin" "$programs" "$libraries"
for name in git git-remote-http git-remote-https; do
  cp -L "$(git --exec-path)/$name" "$programs/" || refuse "this git has no $name."
done
needed=$(ldd "$programs"/*)
case $needed in *'not found'*) refuse "a library of this git is missing: $needed" ;; esac
echo "$needed" | awk '$2 == "=>" && $1 !~ /^(libc|libm|libdl|librt|libpthread|libresolv)\.so/ { print $3 }' | sort -u |
  while read -r library; do cp -L "$library" "$libraries/"; done

# A wrapper, so that only git sees these libraries. In /opt/lib, Python could load them too.
cat >"$layer/bin/git" <<'WRAPPER'
#!/bin/sh
home=${0%/*}/../git
GIT_EXEC_PATH=$home/libexec LD_LIBRARY_PATH=$home/lib exec "$home/libexec/git" "$@"
WRAPPER
chmod +x "$layer/bin/git"
"$layer/bin/git" version >/dev/null
