CREATE TABLE IF NOT EXISTS products (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id text NOT NULL,
    name text NOT NULL
);

CREATE TABLE IF NOT EXISTS history (
    user_id text NOT NULL,
    action text NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);

-- Keep a key at least as long as the replay target's idempotency window and the longest time a phone stays offline.
CREATE TABLE IF NOT EXISTS idempotency_keys (
    user_id text NOT NULL,
    key text NOT NULL,
    fingerprint bytea NOT NULL,
    response json,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, key)
);
