"""Models are imported as plain numbers, and exported in any format of `exporters.EXPORTERS`."""
