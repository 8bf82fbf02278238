"""What follows a decision. `flow` is the review itself, and is loaded only when there is one."""
