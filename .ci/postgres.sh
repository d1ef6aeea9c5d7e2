# Source this as root. It starts a scratch PostgreSQL on loopback, with a password, exports its URL as
# CARNAS_TEST_POSTGRES, and removes it when the shell exits. It sets the shell's EXIT trap.

if ! ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql
fi

pg_bin=$(ls -d /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
pg_folder=$(mktemp -d /tmp/carnas-postgres.XXXXXX)
pg_port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
python3 -c 'import secrets; print(secrets.token_hex(16))' >"$pg_folder/password"
chown -R postgres "$pg_folder"

as_postgres() { (cd "$pg_folder" && runuser -u postgres -- "$@" >/dev/null); }
trap 'as_postgres "$pg_bin/pg_ctl" stop -D data -m immediate || true; rm -rf "$pg_folder"' EXIT

as_postgres "$pg_bin/initdb" -D data -U carnas --auth scram-sha-256 --pwfile password --no-sync -E UTF8 --locale C
as_postgres "$pg_bin/pg_ctl" start -D data -w -l log \
    -o "-c listen_addresses=127.0.0.1 -c port=$pg_port -c unix_socket_directories='' -c fsync=off"
CARNAS_TEST_POSTGRES="postgresql://carnas:$(cat "$pg_folder/password")@127.0.0.1:$pg_port/postgres"
export CARNAS_TEST_POSTGRES
