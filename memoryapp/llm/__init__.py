"""Provider clients and the local runtime. No Django here."""
