-- The lock keeps a channel from being deleted before the caller commits, which would undo the caller's work.
SELECT id, environments FROM alerts_channel
WHERE application_id = %(application_id)s AND enabled AND %(type)s = ANY (events)
FOR KEY SHARE
