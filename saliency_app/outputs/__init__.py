"""Files, reports and videos that the front ends produce from predictions."""
