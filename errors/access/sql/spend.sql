INSERT INTO access_ratewindow AS current (name, used, ends_at)
VALUES (%(name)s, %(amount)s, now() + %(per)s)
ON CONFLICT (name) DO UPDATE SET
    used = CASE WHEN current.ends_at <= now() THEN 0 ELSE current.used END + excluded.used,
    ends_at = CASE WHEN current.ends_at <= now() THEN excluded.ends_at ELSE current.ends_at END
RETURNING used;
