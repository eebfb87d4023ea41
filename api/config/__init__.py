"""`ofm.yaml`, and what it builds."""
