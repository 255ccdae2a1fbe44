SELECT count(*) FROM replay_item WHERE target_id = %(target_id)s AND state = 'sending'
