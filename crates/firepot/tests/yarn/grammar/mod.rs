//! spark-submit's command line, files and places, against the real one.

mod cases;
mod command_lines;
mod hadoop_xml;
mod hand_overs;
mod layouts;
mod oracle;
