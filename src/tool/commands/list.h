/* The commands, in the order of --help. COMMAND(name) stands for name_command. */

/* Look */
COMMAND(view)

/* Summarise */
COMMAND(stats)
COMMAND(tree)
COMMAND(diff)

/* Report */
COMMAND(report_frames)
COMMAND(report_locks)
COMMAND(report_memory)
COMMAND(report_samples)
COMMAND(report_waits)
COMMAND(report_span)

/* Inspect */
COMMAND(info)
COMMAND(dump)

/* Convert */
COMMAND(export)
COMMAND(pack)

/* Record */
COMMAND(control)
COMMAND(record)

/* Help */
COMMAND(manual)
COMMAND(completion)
