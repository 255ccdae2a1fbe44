SELECT set_config('application_name', %(name)s, false), to_regclass('vault_keyfingerprint') IS NOT NULL;
