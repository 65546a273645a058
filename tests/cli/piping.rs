//! The command among pipes, links and the limits of a shell.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::fixtures::Folder;

#[test]
fn a_pipe_reads_as_its_file_does() {
    let folder = Folder::new();
    folder.run("convert a.rec a.json --tick 9", 0);
    folder.run("convert a.rec a.save --tick 9", 0);
    for file in ["a.rec", "a.json", "a.save"] {
        for command in ["info", "show", "verify", "export --component health"] {
            let expected = (0, folder.run(&format!("{command} {file}"), 0), String::new());
            for path in ["-", "/dev/stdin", &format!("<(cat {file})")] {
                assert_eq!(
                    folder.shell(&format!("cat {file} | stillframe {command} {path}")),
                    expected
                );
            }
        }
    }
    assert_eq!(folder.shell("stillframe desync <(cat a.rec) - < b.rec").0, 1);
    for (line, cause) in [
        ("yes | stillframe show -", "not a Stillframe save"),
        (": | stillframe show -", "empty"),
        ("(echo {; yes ' ') | stillframe show - --max-file-bytes 9999", "--max-file-bytes"),
    ] {
        let (code, _, error) = folder.shell(line);
        assert!(code == 2 && error.contains(cause), "{line}: {error}");
    }
}

#[test]
fn forced_output_follows_links_and_spares_what_is_no_writable_file() {
    let folder = Folder::new();
    for (command, output) in [
        ("convert a.rec out --tick 9", "out"),
        ("convert a.rec out --from 9", "out"),
        ("export a.rec --out . --component health", "health.csv"),
    ] {
        for (before, code, after) in [
            ("ln -s real $out", 0, "[ -L $out -a -s real -a ! -x real ]"),
            (
                "touch real; chmod 604 real; ln -s real $out",
                0,
                "find real -perm 604 ! -empty | grep .",
            ),
            ("mkfifo $out", 2, "[ -p $out ]"),
            ("touch $out; chmod 444 $out", 2, "[ ! -s $out ]"),
        ] {
            let run = format!("stillframe {command} --force; [ $? = {code} ]");
            let line = format!(
                "out={output}; rm -f $out real; {before}; {run} && {after} && ! ls -A | grep '^[.]'"
            );
            let outcome = folder.shell(&line);
            assert_eq!(outcome.0, 0, "{line}: {outcome:?}");
        }
    }
}

#[test]
fn an_interrupted_command_leaves_no_temporary_file() {
    let folder = Folder::new();
    let names = Vec::from_iter((0..3000).map(|n| format!("\"{n:0100}\": 1"))).join(",");
    folder.scene("many.json", &format!("{{{names}}}"));
    for (signal, tables) in [(1, "hup"), (2, "int"), (15, "term")] {
        // If the tests run with the signal ignored, the command would inherit that. A handler it
        // does not inherit.
        let always = std::sync::Arc::new(true.into());
        signal_hook::flag::register_conditional_default(signal, always).unwrap();
        let mut command = folder.command(&format!("export many.json --out {tables}"));
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let count_hidden = || folder.shell(&format!("ls -A {tables} | grep -c '^[.]'")).1;
        // Nothing reads the rest, so it stands still when it has written some of the tables.
        process.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        assert_ne!(count_hidden(), "0\n");
        folder.shell(&format!("kill -{signal} {}", process.id()));
        assert_eq!((process.wait().unwrap().signal(), &*count_hidden()), (Some(signal), "0\n"));
    }
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let folder = Folder::new();
    let names = Vec::from_iter((0..3000).map(|n| format!("\"{n:0100}\": 1"))).join(",");
    folder.scene("many.json", &format!("{{{names}}}"));
    let script = "trap '' INT HUP; exec \"$0\" export many.json --out tables";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_stillframe")]).current_dir(&folder.0);
    let mut process = shell.stdout(Stdio::piped()).spawn().unwrap();
    process.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    folder.shell(&format!("kill -INT {0}; kill -HUP {0}", process.id()));
    assert!(process.wait_with_output().unwrap().status.success());
    assert_eq!(folder.shell("ls tables | wc -l").1.trim(), "3000");
}

#[test]
fn any_number_of_tables_with_names_of_any_length_are_written() {
    let folder = Folder::new();
    let long = ["あ".repeat(32), "あ".repeat(33), "n".repeat(251)];
    let names = (0..520).map(|n| n.to_string()).chain(long);
    let components = Vec::from_iter(names.map(|name| format!("\"{name}\": 1"))).join(",");
    folder.scene("many.json", &format!("{{{components}}}"));
    let line =
        "ulimit -n 64; stillframe export many.json --out t >/dev/null && cat t/* | grep -c 0v0";
    assert_eq!(folder.shell(line), (0, "523\n".into(), String::new()));
}

#[test]
fn ticks_that_are_missing_are_spoken_of_beside_the_output() {
    let folder = Folder::new();
    let whole = folder.read("a.rec");
    folder.write("cut.rec", &whole[..whole.len() - 3]);
    for (line, warning) in [
        (
            "log cut.rec custom:1 --to 200",
            "is cut after tick 199, so the ticks up to 200 are missing",
        ),
        ("export cut.rec --component health", "is cut after tick 199"),
        ("convert cut.rec part.rec --from 190", "is cut after tick 199"),
        ("show cut.rec", "is cut after tick 199"),
        ("diff cut.rec", "is cut after tick 199"),
        ("log a.rec custom:1 --to 300", "ends after tick 200"),
    ] {
        let (code, out, error) = folder.shell(&format!("stillframe {line}"));
        assert!(code < 2 && !out.is_empty() && error.contains(warning), "{line}: {error}");
    }
    folder.run("log cut.rec custom:1 --to 199", 0);
    folder.assert_prints("show cut.rec --tick 200", 2, "and then it is cut");
}
