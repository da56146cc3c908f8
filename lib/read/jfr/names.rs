//! The JVM's names for classes, as Java programmers write them.

use bstr::ByteSlice;

/// `java/util/Map$Entry` as `java.util.Map$Entry`, and `[[B` as `byte[][]`.
pub fn class(name: &[u8]) -> Vec<u8> {
    let dimensions = name.iter().take_while(|&&byte| byte == b'[').count();
    let element: &[u8] = match &name[dimensions..] {
        _ if dimensions == 0 => name,
        b"B" => b"byte",
        b"C" => b"char",
        b"D" => b"double",
        b"F" => b"float",
        b"I" => b"int",
        b"J" => b"long",
        b"S" => b"short",
        b"Z" => b"boolean",
        [b'L', class @ .., b';'] => class,
        other => other,
    };
    [without_serial_numbers(element).replace("/", "."), b"[]".repeat(dimensions)].concat()
}

/// The path of the outermost class. A recording does not name source files, and this is the path
/// of most of them but for `.java`, `.kt` or `.scala`.
pub fn source(class: &[u8]) -> &[u8] {
    let simple_name = class.rfind_byte(b'/').map_or(0, |slash| slash + 1);
    let nested = class.iter().skip(simple_name + 1).position(|&byte| byte == b'$');
    nested.map_or(class, |nested| &class[..simple_name + 1 + nested])
}

/// The JVM numbers the classes that it generates, differently in each run, which would make them
/// look new in every diff:
///
/// ```text
/// App$$Lambda$63+0x800000065/103887628    App$$Lambda.0x00007ff32c0c63f8    LambdaForm$DMH/5507
/// ```
pub fn without_serial_numbers(mut name: &[u8]) -> &[u8] {
    let is_serial = |text: &[u8]| match text.strip_prefix(b"0x") {
        Some(address) => address.iter().all(u8::is_ascii_hexdigit),
        None => !text.is_empty() && text.iter().all(u8::is_ascii_digit),
    };
    while let Some(at) = name.rfind_byteset(b"/.+$")
        && is_serial(&name[at + 1..])
        && (name[at] != b'$' || name[..at].ends_with(b"$$Lambda"))
    {
        name = &name[..at];
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_read_as_in_java_and_alike_in_every_run() {
        for (name, wanted) in [
            ("java/util/Map$Entry", "java.util.Map$Entry"),
            ("a/App$1", "a.App$1"),
            ("B", "B"),
            ("[[B", "byte[][]"),
            ("[Ljava/lang/String;", "java.lang.String[]"),
            ("a/App$$Lambda$63+0x800000065/103887628", "a.App$$Lambda"),
            ("App$$Lambda.0x00007ff32c0c63f8", "App$$Lambda"),
            ("App$1$$Lambda$177/224063653", "App$1$$Lambda"),
            ("java/lang/invoke/LambdaForm$DMH/5507", "java.lang.invoke.LambdaForm$DMH"),
        ] {
            assert_eq!(class(name.as_bytes()).as_bstr(), wanted);
        }
        assert_eq!(source(b"java/util/Map$Entry$1"), b"java/util/Map");
        assert_eq!(source(b"jdk/proxy1/$Proxy0"), b"jdk/proxy1/$Proxy0");
    }
}
