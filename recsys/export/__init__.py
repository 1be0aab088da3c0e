"""What users take away. Others use `lists`, `submission`, `tables` and `report`."""
