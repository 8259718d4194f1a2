"""Language models behind one small protocol. Provider SDKs, prices and torch load on first use."""
