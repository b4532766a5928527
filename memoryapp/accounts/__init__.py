"""Who gets in: people, tenants, sign-in links and tokens."""
