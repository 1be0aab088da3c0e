"""What users take away. Others use `choice`, `lists`, `submission`, `tables` and `report`."""
