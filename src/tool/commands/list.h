/* The commands, in the order of --help. COMMAND(name) stands for name_command. */

/* Look */

/* Summarise */

/* Report */

/* Inspect */

/* Convert */

/* Record */
