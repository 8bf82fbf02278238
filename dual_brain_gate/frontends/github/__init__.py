"""Pull requests: what an event asks for, what was said on them before, and what the gate says now."""
