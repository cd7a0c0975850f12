//! Small Maven projects for tests.

use crate::common::user::{User, lab};

pub const SPARK: &str = "org.apache.spark:spark-sql_2.13:4.1.4";
pub const CSV: &str = "org.apache.commons:commons-csv:1.10.0";
/// An expression for the first word of the resource NAME.
pub const READ: &str = r#"new java.util.Scanner(Main.class.getResourceAsStream("/NAME")).next()"#;

/// `group:artifact:version` as elements.
pub fn coordinates(text: &str) -> String {
    ["groupId", "artifactId", "version"]
        .iter()
        .zip(text.split(':'))
        .map(|(name, value)| format!("<{name}>{value}</{name}>"))
        .collect()
}

pub fn pom(id: &str, dependencies: &[&str], more: &str) -> String {
    let dependencies: String = dependencies
        .iter()
        .map(|found| format!("<dependency>{}</dependency>", coordinates(found)))
        .collect();
    let properties = "<maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>";
    format!(
        "<project><modelVersion>4.0.0</modelVersion>{}<properties>{properties}</properties>\
        <dependencies>{dependencies}</dependencies>{more}</project>",
        coordinates(id)
    )
}

pub fn plugin(id: &str, execution: &str) -> String {
    format!(
        "<build><plugins><plugin>{}<executions><execution>{execution}</execution></executions></plugin></plugins></build>",
        coordinates(id)
    )
}

/// A class whose `main` prints the expression.
pub fn printing(class: &str, expression: &str) -> String {
    format!(
        "public class {class} {{ public static void main(String[] args) throws Exception {{ System.out.println({expression}); }} }}"
    )
}

impl User {
    /// Puts a jar with one text resource into the local repository, under a group of the user's own.
    pub fn install_library(&self, id: &str, resource: &str, text: &str) -> String {
        let id = format!("{}.{id}", self.name);
        let [group, artifact, version] = id.split(':').collect::<Vec<_>>()[..] else {
            panic!("{id}")
        };
        let stem = lab().join(format!(
            "maven/{}/{artifact}/{version}/{artifact}-{version}",
            group.replace('.', "/")
        ));
        std::fs::create_dir_all(stem.parent().unwrap()).unwrap();
        std::fs::write(format!("{}.pom", stem.display()), pom(&id, &[], "")).unwrap();
        self.shell(&format!(
            "cd ..; printf {text} >{resource}; python3 -m zipfile -c {}.jar {resource}",
            stem.display()
        ))
        .ok();
        id
    }

    /// A job whose executor reads from twelve libraries, two of which have one file name.
    pub fn with_many_libraries(&self) {
        let id = |number| format!("g{number}:lib{}:1", number % 11);
        let is_installed = lab().join(format!("maven/{}/g0", self.name)).exists();
        let library = |number| match is_installed {
            true => format!("{}.{}", self.name, id(number)),
            false => self.install_library(&id(number), &format!("{number}.txt"), "x"),
        };
        let libraries: Vec<String> = (0..12).map(library).chain([SPARK.to_owned()]).collect();
        self.write(
            "pom.xml",
            pom("test:app:1", &libraries.iter().map(String::as_str).collect::<Vec<_>>(), ""),
        );
        let job = r#"import java.util.*; import java.util.stream.*; import org.apache.spark.api.java.*;
            public class Job {
              static long count() { return IntStream.range(0, 12).filter(n -> Job.class.getResource("/" + n + ".txt") != null).count(); }
              public static void main(String[] args) {
                try (JavaSparkContext spark = new JavaSparkContext()) {
                  long loaded = Math.min(count(), spark.parallelize(Arrays.asList(1), 1).map(one -> count()).first());
                  System.out.println("first edition: the executor loaded " + loaded + " libraries");
                }
              }
            }"#;
        self.write("src/main/java/Job.java", job);
    }
}
