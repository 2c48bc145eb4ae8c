"""The neural conversion to dose rate at 1 m: its inputs, its training, its file and its use."""
