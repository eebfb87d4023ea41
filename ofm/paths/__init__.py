"""Graph questions: who reaches whom, by which route, and under what load."""
