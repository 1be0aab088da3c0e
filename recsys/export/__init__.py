"""What users take away. Others use `submission`, `tables` and `report`."""
