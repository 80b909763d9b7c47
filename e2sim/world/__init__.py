"""The ground truth: mobility, channel, scheduler and queues. It does no I/O and reads no clock."""
