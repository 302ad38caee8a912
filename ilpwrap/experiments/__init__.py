"""Plain ILP tasks, and comparing the learners."""
