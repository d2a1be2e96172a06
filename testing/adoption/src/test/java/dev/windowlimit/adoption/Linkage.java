package dev.windowlimit.adoption;

import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.springframework.asm.ClassReader;
import org.springframework.asm.Type;

/**
 * Finds the methods and fields that a jar uses and a class path lacks. The JVM links lazily, so a
 * running gateway shows such a gap only on the paths that a test happens to take.
 */
final class Linkage {
  // The constant pool's tags for fields, methods and interface methods: JVM specification, 4.4.
  private static final Set<Integer> MEMBER_TAGS = Set.of(9, 10, 11);

  private record Reference(String owner, String member) {}

  private Linkage() {}

  /** A use that fails only for want of a class in one of the excused packages is no gap. */
  static Set<String> gaps(Path jar, List<Path> classPath, String... excusedPackages)
      throws IOException {
    List<URL> urls = new ArrayList<>();
    for (Path library : classPath) {
      urls.add(library.toUri().toURL());
    }
    Set<String> gaps = new TreeSet<>();
    try (JarFile classes = new JarFile(jar.toFile());
        URLClassLoader loader =
            new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      for (JarEntry entry : Collections.list(classes.entries())) {
        if (entry.getName().endsWith(".class")) {
          references(new ClassReader(classes.getInputStream(entry))).stream()
              .filter(reference -> !reference.owner().matches("java\\..*|\\[.*"))
              .filter(reference -> !resolves(reference, loader, excusedPackages))
              .forEach(reference -> gaps.add(entry.getName() + " uses " + reference));
        }
      }
    }
    return gaps;
  }

  private static List<Reference> references(ClassReader reader) {
    char[] buffer = new char[reader.getMaxStringLength()];
    List<Reference> references = new ArrayList<>();
    for (int index = 1; index < reader.getItemCount(); index++) {
      int item = reader.getItem(index);
      if (item > 0 && MEMBER_TAGS.contains(reader.readByte(item - 1))) {
        int nameAndType = reader.getItem(reader.readUnsignedShort(item + 2));
        references.add(
            new Reference(
                reader.readClass(item, buffer).replace('/', '.'),
                reader.readUTF8(nameAndType, buffer) + reader.readUTF8(nameAndType + 2, buffer)));
      }
    }
    return references;
  }

  private static boolean resolves(
      Reference reference, ClassLoader loader, String... excusedPackages) {
    try {
      return has(Class.forName(reference.owner(), false, loader), reference.member());
    } catch (ClassNotFoundException | NoClassDefFoundError absent) {
      String missing = absent.getMessage().replace('/', '.');
      return Stream.of(excusedPackages).anyMatch(name -> missing.startsWith(name + "."));
    }
  }

  private static boolean has(Class<?> type, String member) {
    return type != null
        && (declared(type).contains(member)
            || (!member.startsWith("<init>")
                && (has(type.isInterface() ? Object.class : type.getSuperclass(), member)
                    || Stream.of(type.getInterfaces()).anyMatch(parent -> has(parent, member)))));
  }

  private static List<String> declared(Class<?> type) {
    List<String> members = new ArrayList<>();
    for (Field field : type.getDeclaredFields()) {
      members.add(field.getName() + Type.getDescriptor(field.getType()));
    }
    for (Method method : type.getDeclaredMethods()) {
      members.add(method.getName() + Type.getMethodDescriptor(method));
    }
    for (Constructor<?> constructor : type.getDeclaredConstructors()) {
      members.add("<init>" + Type.getConstructorDescriptor(constructor));
    }
    return members;
  }
}
