"""An INSERT-only table for services that write their failures straight to PostgreSQL."""
