"""What `cukiln gdb` loads into the debugger. The program carries its own copy."""
