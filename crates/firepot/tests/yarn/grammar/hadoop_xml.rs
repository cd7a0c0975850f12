//! firepot reads generated site files as Hadoop's own `Configuration` does.

use std::fs;
use std::path::Path;

use firepot_hadoop::HadoopConf;
use firepot_spark::{Environment, Settings};

use super::oracle::{Dice, ask, question};
use crate::common::user::{User, sparks};

const CASES: usize = 300;
const KEYS: [&str; 7] = ["a", "b", "c", "d.x", "fs.defaultFS", "fs.default.name", "env.ABSENT"];
const PARTS: &[&str] = &[
    "x",
    "x",
    "y",
    "é",
    " ",
    "\n  ",
    "${a}",
    "${b}",
    "${c}",
    "${d.${c}}",
    "${absent}",
    "${fs.default.name}",
    "${env.SET}",
    "${env.ABSENT}",
    "${env.EMPTY:-one}",
    "${env.EMPTY-two}",
    "${env.ABSENT-${a}}",
    "${user.name}",
    "${}",
    "${a b}",
    "}",
    "$",
    "${",
    "&amp;",
    "&#x41;",
    "&host;",
    "<![CDATA[<&>]]>",
    "<!-- no -->",
];

fn property(dice: &mut Dice) -> String {
    let key = dice.pick(&KEYS);
    let value: String = (0..dice.below(4)).map(|_| dice.pick(PARTS)).collect();
    let is_final = dice.pick(&[
        "",
        "",
        "",
        "<final>true</final>",
        "<final>false</final>",
        "<final> true </final>",
    ]);
    match dice.below(10) {
        0 if !value.contains(['<', '\n']) => {
            format!(r#"<property name="{key}" value="{value}" final="{}"/>"#, dice.one_in(2))
        }
        1 => format!("<property><name>{key}</name>{is_final}</property>"),
        2 => format!(
            "<property><value>{value}</value><name>\n {key} </name>{is_final}<description>d</description></property>"
        ),
        3 => format!(
            "<property><name>{key}</name><value>old</value><value>{value}</value></property>"
        ),
        4 => format!("<configuration>{}</configuration>", property(dice)),
        _ => format!("<property><name>{key}</name><value>{value}</value>{is_final}</property>"),
    }
}

/// `includes` are the files that it may include.
fn write_file(dice: &mut Dice, path: &Path, includes: &[&str]) {
    let mut item = |_| {
        if includes.is_empty() || !dice.one_in(5) {
            return property(dice);
        }
        let fallback = format!("<xi:fallback>{}</xi:fallback>", property(dice));
        let fallback = if dice.one_in(6) { "" } else { &fallback };
        format!(r#"<xi:include href="{}">{fallback}</xi:include>"#, dice.pick(includes))
    };
    let body: String = (0..4).map(&mut item).collect();
    let encoding = dice.pick(&["UTF-8", "UTF-8", "ISO-8859-1", "UTF-16"]);
    let text = format!(
        "<?xml version='1.0' encoding=\"{encoding}\"?>\r\n<!DOCTYPE configuration [<!ENTITY host 'nn'>]>\
         <configuration xmlns:xi=\"http://www.w3.org/2001/XInclude\">{body}</configuration>"
    );
    let marked = format!("\u{feff}{text}");
    let bytes = match encoding {
        "ISO-8859-1" => text.chars().map(|character| character as u8).collect(),
        "UTF-16" => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => dice.pick(&[&text, &marked]).clone().into_bytes(),
    };
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

#[test]
fn differential_of_generated_site_files() {
    for spark in sparks() {
        let user = User::on(&spark).with_plain_folder();
        let (mut dice, mut questions, mut ours) = (Dice(6), Vec::new(), Vec::new());
        for number in 0..CASES {
            let folders =
                ["spark", "hadoop"].map(|name| user.folder.join(format!("{number}/{name}")));
            let far = user.folder.join(format!("{number}/far.xml")).display().to_string();
            let includes =
                ["more.xml", "sub/deep.xml", "absent.xml", &far, &format!("file://{far}")];
            write_file(&mut dice, far.as_ref(), &[]);
            for name in [
                "core-site.xml",
                "core-site.xml",
                "hdfs-site.xml",
                "yarn-site.xml",
                "more.xml",
                "sub/deep.xml",
            ] {
                let includes = match name {
                    "more.xml" => &includes[2..],
                    "sub/deep.xml" => &includes[..1],
                    _ => &includes,
                };
                let path = folders[dice.below(2)].join(name);
                write_file(&mut dice, &path, includes);
            }
            let mut environment = Environment::default();
            environment.set("SET", "from spark-env.sh");
            environment.set("EMPTY", "");
            environment.set_path("SPARK_CONF_DIR", &folders[0]);
            environment.set_path("HADOOP_CONF_DIR", &folders[1]);
            let mut asked = question("hadoop", &KEYS.map(String::from), &environment);
            asked["folders"] = serde_json::json!(folders);
            questions.push(asked);
            ours.push(HadoopConf::for_spark(&Settings::default(), &environment));
        }
        let (mut values, mut refusals, mut failures) = (0, 0, Vec::new());
        for (number, (stock, ours)) in ask(&user, &questions).iter().zip(ours).enumerate() {
            match (stock.get("refusal"), ours) {
                (Some(_), Err(_)) => refusals += 1,
                (None, Ok(conf)) => {
                    for (key, value) in stock.as_object().unwrap() {
                        values += 1;
                        if *value != conf.get_or(key, "") {
                            failures.push(format!(
                                "case {number}, {key}: {value}, ours {:?}",
                                conf.get(key)
                            ));
                        }
                    }
                }
                (stock, ours) => {
                    failures.push(format!("case {number}: {stock:?}, ours {:?}", ours.err()))
                }
            }
        }
        println!("Spark {spark}: {values} values, {refusals} refusals");
        assert!(failures.is_empty(), "{spark}:\n{}", failures.join("\n"));
        assert!(values > 1000 && refusals > 10);
    }
}
