-- The stored origin, and the present one. Another cluster has another identifier. A promotion or a point-in-time
-- restore begins a timeline, which shows in the WAL file's name at once but in the control file only after a
-- checkpoint. Loading a dump, even into the same database, makes the table anew.
SELECT
    (SELECT origin FROM replay_database_origin WHERE application_id = %(application_id)s),
    concat_ws(
        ' ',
        (pg_control_system()).system_identifier,
        left(pg_walfile_name(pg_current_wal_lsn()), 8),
        (SELECT oid FROM pg_database WHERE datname = current_database()),
        (SELECT oid FROM pg_class WHERE oid = to_regclass('replay_database_origin'))
    )
