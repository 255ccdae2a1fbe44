-- A window that ends much more than its length from now began before the clock was set back, and is over too.
INSERT INTO access_ratewindow AS current (name, used, ends_at)
VALUES (%(name)s, %(amount)s, now() + %(per)s)
ON CONFLICT (name) DO UPDATE SET (used, ends_at) = (
    SELECT
        CASE WHEN is_open THEN current.used ELSE 0 END + excluded.used,
        CASE WHEN is_open THEN current.ends_at ELSE excluded.ends_at END
    FROM (SELECT current.ends_at > now() AND current.ends_at <= excluded.ends_at + %(per)s AS is_open) AS state
)
RETURNING used;
