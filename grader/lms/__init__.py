"""Export stored grades to an LMS: its gradebook with the totals, and the feedback pages."""
