//! An application with more jars than one argument or variable can name.

use crate::common::user::User;

pub const MANY_JARS: [&str; 4] = ["run", "job.jar", "--jars", "lib/*.jar"];
pub const SEES_THEM_ALL: &str = "driver 2000, executor 2000";

const JOB: &str = r#"import java.util.*;
public class Job {
  public static void main(String[] args) throws Exception {
    try (var spark = new org.apache.spark.api.java.JavaSparkContext()) {
      int executor = spark.parallelize(List.of(1), 1).map(one -> seen()).first();
      System.out.println("driver " + seen() + ", executor " + executor);
    }
  }
  static int seen() throws Exception {
    Set<String> jars = new HashSet<>();
    for (var url : Collections.list(Job.class.getClassLoader().getResources("mark.txt"))) {
      jars.add(new String(url.openStream().readAllBytes()));
    }
    return jars.size();
  }
}"#;

const JARS: &str = "import os, zipfile
os.mkdir('lib')
for number in range(2000):
    with zipfile.ZipFile(f'lib/{\"a-long-name-\" * 6}{number}.jar', 'w') as jar:
        jar.writestr('mark.txt', str(number))";

impl User {
    pub fn with_many_jars(self) -> Self {
        self.write("Job.java", JOB).write("jars.py", JARS);
        let compile = r#"javac -proc:none -cp "$SPARK_HOME/jars/*" Job.java"#;
        self.shell(&format!("{compile}; jar cfe job.jar Job Job.class; python3 jars.py")).ok();
        self
    }
}
